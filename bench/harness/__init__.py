"""Benchmarks Fieldstone beside Lucene, Tantivy, PISA and OpenSearch."""
