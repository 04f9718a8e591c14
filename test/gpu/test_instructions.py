"""sonde instructions on a real GPU, against the rates that NVIDIA documents."""

import json

from card import Card
from marks import LEAST_INSTRUCTIONS, count_verified, off_the_documented_rate


class Instructions(Card):
    def test_most_are_verified_and_reach_the_documented_rate(self):
        table = json.loads(self.sonde("instructions", "--json").stdout)
        rows = table["instructions"]
        self.assertGreaterEqual(count_verified(rows), LEAST_INSTRUCTIONS)
        self.assertEqual([row["ptx"] for row in rows if row["status"] == "disputed"], [])
        self.assertEqual(off_the_documented_rate(table), {})
