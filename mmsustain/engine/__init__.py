"""Everything that needs MMEngine. Importing it fills the registries."""
