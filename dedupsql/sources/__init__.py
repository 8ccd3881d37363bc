"""Getting data in and out: files, XML, nested rows and typed copies."""
