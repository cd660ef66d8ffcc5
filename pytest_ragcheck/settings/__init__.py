"""What a run is asked to do, from ragcheck.toml, flags or keyword arguments."""
