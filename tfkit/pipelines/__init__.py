"""Records to `tf.data`: checked splits, vocabularies and buckets."""

from tfkit.pipelines.bucketing import bucket
from tfkit.pipelines.splits import verify_splits

__all__ = ["bucket", "verify_splits"]
