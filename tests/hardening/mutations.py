"""Changes a text token by token, which gets further into a parser than changing bytes does."""

import re

_TOKEN = re.compile(rb"[\w.]+|\s+|.", re.DOTALL)
_AWKWARD = (
    *b"0 -1 2147483648 9223372036854775807 -9223372036854775808 99999999999999999999999".split(),
    *b"1e308 1e999 -1e999 nan inf 0x 08 1.5 1114112 55296 null '' \"\" [] {} () \\ . .. /".split(),
    *"é ß İ ² ٣ 😀".encode().split(),
    *(b"", b"\0", b"\xff", b"\n", b"\r", b"9" * 5000),
)


def mutate(data, seeds, random):
    tokens = _TOKEN.findall(data) or [b""]
    for _ in range(random.choice((1, 1, 2, 3))):
        donor = _TOKEN.findall(random.choice(seeds)) or [b""]
        start = random.randrange(len(donor))
        words = [at for at, token in enumerate(tokens) if token[:1].isalnum()]
        at = random.choice(words or [0])
        match random.randrange(5):
            case 0 | 1:
                numbers = [at for at in words if tokens[at][:1].isdigit()]
                at = random.choice(numbers) if numbers and random.random() < 0.6 else at
                tokens[at] = random.choice(_AWKWARD)
            case 2:
                tokens[at] = random.choice([it for it in donor if it[:1].isalnum()] or donor)
            case 3:
                at = random.randrange(len(tokens) + 1)
                tokens[at:at] = donor[start : start + random.randint(1, 8)]
            case 4:
                at = random.randrange(len(tokens))
                tokens[at : at + random.randint(1, 4)] = [random.choice((b"", donor[start]))]
    return b"".join(tokens)
