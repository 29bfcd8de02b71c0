"""Every feature through every interface, each beside its floor."""
