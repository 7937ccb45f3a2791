"""FollowTheMoney mappings: rows of files and tables to entity fragments."""
