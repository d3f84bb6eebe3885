"""The operating system: processes, threads, files, HTTP and the keyring. No rule of the product lives here."""
