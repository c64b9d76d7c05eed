# Needs only Python and make. What it installs stays in .tools/ and .venv/.
PYTHON ?= python3
UV := .tools/bin/uv
UV_RELEASE := uv>=0.13,<0.14
BIN := .venv/bin

# Trust the system's certificate authorities, as pip does. uv also reads SSL_CERT_FILE.
export UV_SYSTEM_CERTS ?= true

# PYTHON=… chooses the interpreter, of an existing .venv too. Without it, uv finds one that fits.
ifneq ($(origin PYTHON),file)
export UV_PYTHON := $(PYTHON)
.PHONY: .venv/.runtime .venv/.development
endif

# ONNX Runtime is not built for every platform. Without it, search is by keywords.
FOR_THE_MODEL := onnxruntime onnx ml-dtypes safetensors sentencepiece
SKIP_UNBUILT = $$(UV_NO_WRAP=1 $(UV) sync --frozen --dry-run --no-dev --extra semantic 2>&1 \
	| grep -q "can't be installed" && echo $(FOR_THE_MODEL:%=--no-install-package %))
# Nor are the rules that recognise a credential, and building them takes Rust.
RULES := kingfisher-secret-scanner
SKIP_UNBUILT += $$($(UV) sync --frozen --dry-run --no-dev --extra secrets \
	--no-build-package $(RULES) >/dev/null 2>&1 || echo --no-install-package $(RULES))

.PHONY: run test test-slow test-postgresql lint docs catalogues screenshot

run: .venv/.runtime
	$(BIN)/memories quickstart $(ARGS)

# Without cached bytecode, each worker would compile every library and test anew.
PYTEST = PATH="$(CURDIR)/.tools/bin:$$PATH" PYTHONDONTWRITEBYTECODE= $(BIN)/pytest \
	-n auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder
STORAGE_TESTS := tests/oauth $(addprefix tests/center/, \
	access credentials hooks test_dispatcher.py test_search.py test_store.py)

test: .venv/.development
	$(PYTEST) -m "not slow" $(ARGS)

test-slow: .venv/.development
	$(PYTEST) -m slow $(ARGS)

test-postgresql: .venv/.development
	$(PYTEST) --database postgresql $(STORAGE_TESTS) $(ARGS)

lint: .venv/.development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/.development
	$(BIN)/python scripts/generate_docs.py

catalogues: .venv/.development
	$(BIN)/python -m scripts.catalogues

screenshot: .venv/.development
	$(BIN)/python -m scripts.screenshot

# Some systems ship Python with pip, and some with only venv.
$(UV):
	if $(PYTHON) -m pip --version >/dev/null 2>&1; \
	then $(PYTHON) -m pip install --quiet --upgrade --target .tools '$(UV_RELEASE)'; \
	else $(PYTHON) -m venv .tools && .tools/bin/pip install --quiet '$(UV_RELEASE)'; fi

.venv/.runtime: pyproject.toml uv.lock | $(UV)
	$(UV) sync --locked --inexact --no-dev --extra secrets --extra semantic $(SKIP_UNBUILT)
	touch $@

.venv/.development: pyproject.toml uv.lock | $(UV)
	$(UV) sync --locked --inexact --all-extras $(SKIP_UNBUILT)
	touch $@ .venv/.runtime
