from breathwise.cli import main

main(prog_name="breathwise")
