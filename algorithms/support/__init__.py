"""Infrastructure shared by the algorithms: parameter definitions, input reading and output writing."""
