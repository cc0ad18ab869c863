"""The recipes of docs/tables.md and docs/serving.md, run as they are printed."""

import json
import os
import re
import subprocess
import sys
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

ROOT = Path(__file__).parents[2]


def first_example(page):
    return re.search(r"^```python\n(.*?)^```", (ROOT / "docs" / page).read_text("utf-8"), re.DOTALL | re.MULTILINE)[1]


def test_the_server_answers_json_with_the_models_predictions(tmp_path, capsys):
    example, names = first_example("tables.md"), {}
    exec(example, names)
    assert capsys.readouterr().out.splitlines() == re.findall(r"^print\(.*\)  # (.*)", example, re.MULTILINE)
    forest, parcels = names["forest"], names["parcels"]
    forest.save(tmp_path / "parcels.model")
    (tmp_path / "serve.py").write_text(first_example("serving.md"))
    command = [sys.executable, "serve.py", "parcels.model", "0"]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}

    with subprocess.Popen(command, cwd=tmp_path, env=environment, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = server.stdout.readline().strip().removeprefix("http://")

            def post(body):
                with closing(HTTPConnection(address, timeout=60)) as connection:
                    connection.request("POST", "/", body)
                    response = connection.getresponse()
                    return response.status, json.load(response)

            parcel = {"depot": "Cork", "km": 500, "sent": "2025-12-22"}
            assert post(json.dumps(parcel)) == (200, {"predictions": ["late"]})
            everything = parcels.to_json(orient="records", date_format="iso")
            assert post(everything) == (200, {"predictions": forest.predict(parcels).tolist()})
            for body, cause in (
                ('{"depot": "Cork", "km": 500}', "'sent'"),
                (json.dumps(parcel | {"km": "far"}), "'far'"),
                (json.dumps(parcel | {"km": [1]}), "'km'"),
                ("null", "two dimensions"),
                ("{", "Expecting"),
            ):
                status, answer = post(body)
                assert status == 400
                assert cause in answer["error"]
        finally:
            server.terminate()
