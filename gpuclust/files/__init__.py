"""Tables and models on disk. Import the modules directly: only the table ones load pyarrow."""
