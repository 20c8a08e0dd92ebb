"""An editor for each kind of setting. `registry` lists the modules that hold them."""
