# Prints pip's default index, and the other host that holds that index's files.
from pip._internal.models.index import PyPI

print(PyPI.simple_url, "https://" + PyPI.file_storage_domain)
