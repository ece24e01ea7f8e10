CARGO ?= cargo
TARGET = $(or $(CARGO_TARGET_DIR),target)

.PHONY: demo test lint docs

demo: ## Show the rules at work on a throw-away control plane
	$(CARGO) build --locked --bin driftgate --example demo
	$(TARGET)/debug/examples/demo $(TARGET)/debug/driftgate

test: ## Unit tests, and end-to-end tests on a real control plane
	$(CARGO) test --locked

lint:
	$(CARGO) fmt --all --check
	$(CARGO) check --locked --all-targets --all-features
	$(CARGO) clippy --locked --all-targets --all-features -- -D warnings

docs: ## Regenerate docs/rules.md from the rules' source
	UPDATE_DOCS=1 $(CARGO) test --locked --test e2e the_rules_page_is_current
