"""What a run is asked to do: the declarations of settings, and their values from TOML, flags or keyword arguments."""
