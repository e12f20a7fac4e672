"""Complete workflows, composed of the same steps as the individual algorithms."""
