"""Cards, which switch features on, and the friction that suggests them."""
