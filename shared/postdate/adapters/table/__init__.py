"""The DynamoDB table: one file for each type of record."""
