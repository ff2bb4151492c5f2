WSMB := target/debug/wsmb

.PHONY: docs
docs: ## Regenerate the configuration reference and the JSON Schema
	cargo build
	$(WSMB) schema --markdown > docs/configuration.md
	$(WSMB) schema > docs/wsmb.schema.json
