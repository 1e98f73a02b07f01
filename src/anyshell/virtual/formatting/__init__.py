"""Turning values into text as C, bash and the GNU programs do. Import the module that you need."""
