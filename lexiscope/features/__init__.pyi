from .composition import compose as compose
from .table import read as read
