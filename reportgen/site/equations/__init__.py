"""The pages of models that are equations: printing one, calculating with it, and testing it elsewhere."""
