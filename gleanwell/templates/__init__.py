"""One Jinja2 template for each collector type, and the filling of its slots."""
