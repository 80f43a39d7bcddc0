"""Sources of joules, one file each, behind the protocol in `base`."""
