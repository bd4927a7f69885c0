"""Which way each field moves the answer."""
