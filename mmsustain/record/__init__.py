"""The versioned, append-only run record: its contents, its writer and its reader."""
