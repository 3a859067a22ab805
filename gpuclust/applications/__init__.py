"""What supervised clustering is for: thin layers over the algorithms."""
