"""Pictures as arrays and files: PNG, grids, video, and finding faces."""
