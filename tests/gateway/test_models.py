"""Loading, converting and profiling real models."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from center.search.profile import Profile
from center.search.tokenizing import load_tokenizer
from gateway.errors import BadSettings
from gateway.models import files
from gateway.models.profiles import read_profile
from gateway.models.sources import Folder, Repository
from gateway.wiring.embedding import load_model
from tests.support import needs
from tests.support.center import center_in, user_of
from tests.support.needs import ENGLISH_MODEL

Model = pytest.importorskip("center.search.model").Model  # Not on every platform.

PUBLISHERS, E5 = "sentence-transformers/all-MiniLM-L6-v2", "intfloat/e5-small-v2"
TEXTS = [
    "Rex is our golden retriever",
    "getUserById fails on line 42 of src/db.py!",
    "我下周去上海出差，住三天。",
    "Живёт в Москве 🙂  с двумя\tкошками",
    "ｆｕｌｌ width, ﬁne ligatures and a\N{NO-BREAK SPACE}space",
    "long " * 400,
]


def copied(repository, names, folder):
    """As links, which is how the hub's own cache holds them."""
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).symlink_to(Repository(repository).fetch(name))
    return folder


def test_converted_safetensors_give_what_the_published_onnx_does(tmp_path):
    needs.model(ENGLISH_MODEL)
    published = Model(*map(Repository(ENGLISH_MODEL).fetch, ("onnx/model.onnx", "tokenizer.json")))
    folder = copied(PUBLISHERS, ("model.safetensors", "config.json", "tokenizer.json"), tmp_path)
    converted = load_model(str(folder))
    for text in TEXTS:
        assert converted.encode(text).whole @ published.encode(text).whole > 0.97
    network = files.gather(str(folder)).network
    written = network.stat().st_mtime_ns
    assert files.is_ready(str(folder))
    assert files.gather(str(folder)).network.stat().st_mtime_ns == written


def test_an_onnx_file_loads_with_its_external_data_which_is_part_of_the_tag(tmp_path):
    converted = files.gather(needs.model(E5))
    shutil.copytree(converted.network.parent, tmp_path / "onnx")
    shutil.copy(converted.tokenizer, tmp_path)
    found = files.gather(str(tmp_path))
    assert [path.name for path in found.weights] == ["model.onnx_data"]
    before = Model(found.network, found.tokenizer, weights=found.weights).tag
    with found.weights[0].open("r+b") as weights:
        weights.write(b"retrained")
    assert load_model(str(tmp_path)).tag != before


def test_the_first_releases_vectors_keep_their_tag():
    assert load_model(needs.model(ENGLISH_MODEL)).tag == "6ea94d8f890e7e0e"


def test_sentencepiece_cuts_as_the_models_own_tokenizer_does():
    found = files.gather(needs.model())
    compact = load_tokenizer(found.tokenizer, found.sentencepiece)
    described = load_tokenizer(found.tokenizer, None)
    assert type(compact) is not type(described)
    for text in [*TEXTS, "אני עובד בבנק", "ที่ทำงาน 𓀀"]:
        assert compact.encode(text)[0] == described.encode(text)[0], text


async def test_e5_gets_its_prefixes_and_finds_nothing_for_an_unrelated_question(tmp_path):
    async with center_in(tmp_path, MEMORIES_EMBEDDING_MODEL=needs.model(E5)) as center:
        assert center.embedder.model.profile == Profile("mean", "query: ", "passage: ")
        user = await user_of(center)
        pet, _ = await user.save("Rex is our golden retriever"), await user.save("Pay the rent")
        assert await user.find("what dog do we have") == [pet]
        assert await user.find("quantum chromodynamics") == []


def test_a_profile_is_read_from_the_models_files_and_changes_its_vectors_and_tag(tmp_path):
    plain = load_model(needs.model(ENGLISH_MODEL))
    folder = copied(ENGLISH_MODEL, ("onnx/model_quantized.onnx", "tokenizer.json"), tmp_path)
    (folder / "1_Pooling").mkdir()
    pooling = {"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}
    (folder / "1_Pooling/config.json").write_text(json.dumps(pooling), "utf-8-sig")
    prompts = {"prompts": {"query": "ask: ", "document": "note: "}}
    (folder / "config_sentence_transformers.json").write_text(json.dumps(prompts))
    model = load_model(str(folder))
    assert model.profile == Profile("cls", "ask: ", "note: ") and model.tag != plain.tag
    first_token = plain.encode("note: tea").tokens[0]
    assert np.allclose(model.encode("tea").whole, first_token, atol=1e-3)
    assert [word for word in model.encode_query("green tea").words if word] == ["green", "tea"]


def test_a_pooling_that_we_lack_is_named_and_replaced_by_the_mean(tmp_path, caplog):
    (tmp_path / "1_Pooling").mkdir()
    (tmp_path / "1_Pooling/config.json").write_text('{"pooling_mode_lasttoken": true}')
    assert read_profile(Folder(tmp_path), "any") == Profile() and "lasttoken" in caplog.text


@pytest.mark.parametrize(
    ("config", "cause"), [({"model_type": "t5"}, "not t5"), ({"model_type": "bert"}, "header")]
)
def test_safetensors_that_cannot_be_converted_name_the_cause(tmp_path, config, cause):
    for name in ("model.safetensors", "tokenizer.json"):
        Path(tmp_path, name).write_text("not a model")
    (tmp_path / "config.json").write_text(json.dumps(config))
    with pytest.raises(BadSettings, match=cause):
        load_model(str(tmp_path))
