"""The limits and defaults that callers can see. Each has its unit in its name. Times and durations are milliseconds."""

SECOND_MS = 1000
MINUTE_MS = 60 * SECOND_MS
HOUR_MS = 60 * MINUTE_MS
DAY_MS = 24 * HOUR_MS
KIB = 1024
MIB = KIB * KIB

# A delivery. With its ledger it has to fit in DynamoDB's item of 400 KB. A large body is kept in a bucket.
MAX_BODY_BYTES = 2 * MIB
MAX_HEADERS_BYTES = 16 * KIB
MAX_HEADERS = 200
MAX_TAGS = 8
MAX_URL_BYTES = 8 * KIB
MAX_LEDGER_BYTES = 48 * KIB
MAX_EXCERPT_BYTES = 512
MAX_AHEAD_MS = 3653 * DAY_MS  # Ten years, leap days included.
MAX_PAST_MS = 7 * DAY_MS  # An older due time is most likely a wrong date.

# A request to the API.
MAX_REQUEST_BYTES = 4 * KIB * KIB  # Lambda takes an event of 6 MB, in which the body is escaped or in base64.
MAX_JSON_DEPTH = 200  # Deeper than real data, and well inside Python's stack.
MAX_REQUEST_ITEMS = 1000  # In any one list or object outside a payload. The longest valid list is MAX_BULK_IDS.
MAX_REQUEST_VALUES = 65_000  # Outside payloads. A bulk create with every list and all headers full has 58,000.

# Attempts.
DEFAULT_TIMEOUT_MS = 15 * SECOND_MS
MAX_TIMEOUT_MS = 30 * SECOND_MS
MAX_ATTEMPTS = 50
MAX_RETRY_AFTER_MS = DAY_MS
MAX_RECEIPT_WAIT_MS = 7 * DAY_MS

# Lists and bulk actions. They keep each call far inside API Gateway's 30 seconds.
DEFAULT_LIST_ITEMS = 50
MAX_LIST_ITEMS = 200
MAX_BULK_CREATES = 100
MAX_BULK_IDS = 1000
BULK_PAGE_ROWS = 200
MAX_DEAD_LETTERS_COUNTED = 1000
MAX_COUNTED = 50_000
MAX_CAUSES_LISTED = 1000

# Endpoints and topics.
MAX_CONCURRENCY = 500  # Attempts in flight to a limited endpoint. It keeps the limiter's item small.
MAX_DESCRIPTION_CHARACTERS = 200
MAX_ENDPOINT_TOPICS = 100
MAX_TOPIC_SUBSCRIBERS = 10_000
MAX_COPIES_IN_AN_ANSWER = 100  # A publish makes this many copies itself, and leaves the rest to a job.
MAX_HELD_COUNTED = 10_000
DEFAULT_OVERLAP_MS = DAY_MS  # How long an old signing secret still signs after a rotation.

# The portal. Its users are strangers, so it takes less than the rest of the API.
DEFAULT_LINK_MS = HOUR_MS
MAX_LINK_MS = DAY_MS
MAX_PORTAL_ENDPOINTS = 20  # In one tenant.
MAX_PORTAL_ENDPOINTS_A_DAY = 100  # Each leaves a little behind when it is deleted.
MAX_PORTAL_REQUEST_BYTES = 64 * KIB
MAX_PORTAL_URL_CHARACTERS = 2000
MAX_PORTAL_HEADERS = 20
MAX_PORTAL_HEADERS_CHARACTERS = 4000
MAX_PORTAL_OVERLAP_MS = 7 * DAY_MS
PORTAL_REPEAT_MS = 5 * SECOND_MS  # The least time between two tests, resends or recovers of one thing.
PORTAL_DISABLED_AFTER_MS = 5 * DAY_MS  # Of failing.

# Schedules.
MIN_EVERY_MS = MINUTE_MS
MAX_CURSOR_BYTES = KIB
