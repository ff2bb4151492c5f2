SHELL := bash
# Where rustup puts cargo, even if scripts/setup installs it during this run.
export PATH := $(or $(CARGO_HOME),$(HOME)/.cargo)/bin:$(PATH)

TARGET := $(abspath $(or $(CARGO_TARGET_DIR),target))
DEBUG := $(TARGET)/debug/wsmb

.NOTPARALLEL:
.PHONY: help build demo install test lint deny corpus interop console check-deploy check-install dist dashboards bench stress growth soak overload crash fuzz valgrind docs

help: ## List the targets; each installs what it needs
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-13s %s\n", $$1, $$2 }' Makefile

build: ## Build target/debug/wsmb
	@scripts/setup build
	cargo build

demo: build ## Run a sample back end, a bus before it and live traffic
	"$(DEBUG)" demo

install: ## Install an optimised wsmb in ~/.cargo/bin, or in PREFIX/bin
	@scripts/setup build
	cargo install --locked --path . $(if $(PREFIX),--root "$(PREFIX)")

dist: ## Build a Debian package of an optimised wsmb, in target/dist
	@scripts/setup build dist
	cargo build --locked --release -p wsmb
	scripts/dist "$(TARGET)/release/wsmb" target/dist

# Most tests wait for a server or a timer, so one thread for each core would leave a small machine idle.
test: export RUST_TEST_THREADS ?= $(shell echo $$(( $$(getconf _NPROCESSORS_ONLN) + 2 )))
test: ## Run the Rust tests
	@scripts/setup build test
	cargo test --workspace --no-fail-fast

lint: ## Check the format and lints of all code
	@scripts/setup build lint
	cargo fmt --all --check
	cargo clippy --workspace --all-targets -- -D warnings
	cargo clippy --workspace --test corpus -- -D warnings
	tests/fuzz/run lint
	tests/interop/run lint
	tests/console/run lint
	shellcheck config/examples/federation/tour scripts/* .ci/run tests/{console,fuzz,interop}/run tests/fuzz/instrument tests/support/rabbitmq.sh loadtest/crash
	shellcheck deploy/compose/make-passwords deploy/debian/{prerm,postrm}

deny: ## Check the licences and sources of all dependencies
	@scripts/setup build deny
	PATH="$$PATH:target/tools/bin" cargo deny --locked check licenses sources

# Cargo runs each test in its crate's folder, so the path must be absolute.
corpus: override export WSMB_CORPUS := $(if $(WSMB_CORPUS),$(shell cd "$(WSMB_CORPUS)" && pwd))
corpus: ## Run the real contracts, messages and stylesheets in the folder WSMB_CORPUS
	@[[ -f $$WSMB_CORPUS/index.tsv ]] || { echo "Set WSMB_CORPUS to the folder that holds the corpus." >&2; exit 2; }
	@scripts/setup build corpus
	cargo test --workspace --test corpus
	WSMB="$(DEBUG)" tests/interop/run corpus

interop: build ## Call CXF and Axis services through the bus with real clients
	@scripts/setup interop
	WSMB="$(DEBUG)" tests/interop/run

console: build ## Walk the console in headless Chromium
	@scripts/setup console
	WSMB="$(DEBUG)" tests/console/run

check-deploy: build ## Check all of deploy/, and the manual's backup and restore
	@scripts/setup dist deploy
	PATH="$$PATH:$(CURDIR)/target/deploy-tools/bin" WSMB="$(DEBUG)" tests/interop/run python -m pytest tests/deploy

check-install: ## Run the demo after cargo install --git, and from the .deb; INSTALL=--debug is quicker
	@scripts/setup build dist
	scripts/check-install $(INSTALL)

bench: ## Measure wsmb against nginx, Camel and CXF; BENCH holds options for loadtest/run
	@scripts/setup build bench
	cargo build --release -p wsmb -p wsmb-amqp --bin wsmb --example publish
	WSMB="$(TARGET)/release/wsmb" loadtest/run $(BENCH)

stress: ## Hold thousands of connections, and send small messages beside very large ones
growth: ## Do the same work at a size and at ten times that
soak: ## Watch memory and descriptors under 20 minutes of mixed traffic
overload: ## Send up to 2,000 clients to a fragile back end, directly and through wsmb
stress growth soak overload:
	@scripts/setup build $@
	cargo build --release -p wsmb
	WSMB="$(TARGET)/release/wsmb" loadtest/$@

crash: ## Kill an optimised wsmb thousands of times; CRASH holds seeds for loadtest/crash
	@scripts/setup build test
	loadtest/crash $(CRASH)

fuzz: ## Fuzz the XPath, MIME, WSDL and envelope readers; FUZZ holds options for tests/fuzz/run
	@scripts/setup build fuzz
	tests/fuzz/run $(FUZZ)

valgrind: ## Run the bindings to libxml2 and libxslt under valgrind
	@scripts/setup build valgrind
	scripts/valgrind

docs: build ## Regenerate the configuration reference and the JSON Schema
	"$(DEBUG)" schema --markdown > docs/configuration.md
	"$(DEBUG)" schema > docs/wsmb.schema.json

dashboards: ## Regenerate the Grafana dashboards from deploy/grafana/source
	@scripts/setup dashboards
	tests/interop/run python deploy/grafana/source/generate.py deploy/grafana/dashboards
