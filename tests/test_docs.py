import re
from pathlib import Path

README = (Path(__file__).parents[1] / "README.md").read_text(encoding="utf-8")


def test_the_examples_print_what_their_comments_say(capsys):
    code = "\n".join(re.findall(r"^```python\n(.*?)^```", README, re.DOTALL | re.MULTILINE))
    promised = re.findall(r"^print\(.*\)  # (.*)", code, re.MULTILINE)
    exec(code, {})
    assert promised
    assert capsys.readouterr().out.splitlines() == promised
