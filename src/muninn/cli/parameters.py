"""Options that several commands take. Those that nearly all take are in options.py."""

from typing import Annotated

from typer import Option

from muninn.model.channels import CHANNELS

Role = Annotated[str | None, Option(metavar="ROLE", help="user, assistant, system or tool.")]
Session = Annotated[str | None, Option(metavar="NAME", help="The conversation that it is part of.")]
Channel = Annotated[str | None, Option(metavar="NAME", help=f"One of: {', '.join(CHANNELS)}.")]
At = Annotated[str | None, Option(metavar="TIME", help="When it was said or happened, in ISO 8601.")]
Visibility = Annotated[str | None, Option(metavar="WHO", help="private or shared.")]
Source = Annotated[str | None, Option(metavar="TEXT", help="Where it came from, such as a URL.")]
Parents = Annotated[list[str] | None, Option(metavar="ID", help="A record that it rests on. Repeatable.")]
Ttl = Annotated[str | None, Option(metavar="DURATION", help="Delete it after this long: 90s, 12h, 30d.")]
Trust = Annotated[str | None, Option(metavar="LEVEL", help="untrusted, standard or verified.")]
Where = Annotated[
    list[str] | None,
    Option(metavar="NAME=VALUE", help="Only with this metadata; or a filter as JSON. Repeatable."),
]
Since = Annotated[str | None, Option(metavar="TIME", help="Only from this time on.")]
Until = Annotated[str | None, Option(metavar="TIME", help="Only up to this time.")]
AsOf = Annotated[str | None, Option(metavar="TIME", help="What was true in the world at this time.")]
KnownAt = Annotated[str | None, Option(metavar="TIME", help="From what the store held at this time.")]
Deep = Annotated[bool, Option("--deep", help="Have a second model read the best candidates. Slower.")]
WithWorkspace = Annotated[bool, Option("--include-workspace", help="With a person, the team's memory too.")]
Now = Annotated[str | None, Option(metavar="TIME", help='What "last March" counts back from.')]
Weights = Annotated[
    list[str] | None, Option(metavar="SIGNAL=NUMBER", help="A weight, or a profile. Repeatable.")
]
Counted = Annotated[int, Option("--limit", "-n", metavar="N", min=1, help="How many hits count.")]
Replace = Annotated[bool, Option("--replace", help="Replace the file if it exists.")]
