"""Text and users' files, made from a random seed."""

import io
import json
import random
from itertools import accumulate

from PIL import Image

SYLLABLES = [consonant + vowel for consonant in "bdfghklmnprstvz" for vowel in "aeiou"]


class Files:
    """Words are as unevenly frequent as in a language, and one in twenty is in kana."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        kana = [chr(code) for code in range(0x3042, 0x3093)]
        self.words = ["".join(self.random.choices(SYLLABLES if n % 20 else kana, k=3)) for n in range(1, 30_000)]
        self._weights = list(accumulate(1 / rank for rank in range(1, len(self.words) + 1)))

    def text(self, words=60):
        return " ".join(self.random.choices(self.words, cum_weights=self._weights, k=words))

    def rare(self):
        return self.random.choice(self.words[1000:])

    def chat(self, count):
        lines = [{"user_name": "Ana", "character_name": "Keeper", "chat_metadata": {}}]
        for floor in range(count):
            who = {"name": "Keeper" if floor % 2 else "Ana", "is_user": not floor % 2}
            lines.append(who | {"send_date": "2026-01-05T09:00:00.000Z", "mes": f"*{self.text(10)}* {self.text(50)}"})
        return "\n".join(json.dumps(line, ensure_ascii=False) for line in lines).encode()

    def lorebook(self, count):
        entries = {
            uid: {"uid": uid, "comment": f"Entry {uid}", "key": [self.rare(), self.rare()], "content": self.text()}
            for uid in range(count)
        }
        return json.dumps({"entries": entries}).encode()

    def memory(self, count):
        nodes = {
            f"n_{n}": {"title": self.rare(), "seqTo": n, "pinned": n < 3, "fields": {"summary": self.text(30)}}
            for n in range(count)
        }
        edges = [{"from": f"n_{n}", "to": f"n_{self.random.randrange(n)}"} for n in range(1, count)]
        return json.dumps({"nodes": nodes, "edges": edges}).encode()

    def card(self):
        return json.dumps({"spec": "chara_card_v2", "data": {"name": self.rare(), "description": self.text()}}).encode()

    def picture(self):
        Image.frombytes("L", (400, 600), self.random.randbytes(240_000)).save(file := io.BytesIO(), "PNG")
        return file.getvalue()
