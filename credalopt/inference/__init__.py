"""From a query to certified bounds with witnesses."""
