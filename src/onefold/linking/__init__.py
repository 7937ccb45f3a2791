"""Link FollowTheMoney entities that are one thing under different ids."""

from onefold.linking.link import LinkSummary, link_entities
from onefold.linking.rules import default_rules

__all__ = ["LinkSummary", "default_rules", "link_entities"]
