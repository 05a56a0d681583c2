"""Live views of a broker: the web page, and lines for the terminal."""
