"""Export, import, daily backups and restore."""
