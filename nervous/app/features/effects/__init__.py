"""HTTP requests and commands that the daemon performs once the gate allows them."""
