"""The whole product on one machine, with no hardware. Needs the `demo` extra."""
