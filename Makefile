DEV := deploy/local/dev
CLUSTER := deploy/local/cluster
GOVULNCHECK := golang.org/x/vuln/cmd/govulncheck@v1.10.0

.DEFAULT_GOAL := help
.NOTPARALLEL:
.PHONY: help demo up down env test e2e histories bench fleet generate lint fuzz chaos vuln dist

help: ## Show this list
	@awk -F ':.*## ' '/^[a-z0-9]+:.*## / {printf "  %-10s %s\n", $$1, $$2}' Makefile

demo: ## Run the demo locally, or on your own cluster with CONTEXT=name [REGISTRY=prefix | WORKER_IMAGE=name:tag POSTGRES_IMAGE=name]
	@$(DEV) demo '$(if $(filter command line,$(origin CONTEXT)),$(CONTEXT))'

up: ## Start the local cluster with Holdfast installed; run it again after an edit
	@$(DEV) up

down: ## Stop the local cluster and remove its data
	@$(CLUSTER) down

env: ## Print the settings for: eval "$(make -s env)"
	@$(CLUSTER) env

test: ## Run CI's tests, on a fresh local cluster that is stopped at the end
	@$(DEV) test

e2e: ## Run the cluster tests on the running cluster, or some of them with RUN=regex
	@$(DEV) e2e '$(value RUN)'

histories: ## Record the workflow histories that the replay tests use
	@$(DEV) histories

bench: ## Time the operations on the local cluster, with flags in ARGS
	@$(DEV) bench $(ARGS)

fleet: ## Measure many clusters on simulated nodes, or ten with NODES=real, with flags in ARGS
	@$(DEV) fleet $(ARGS)

fuzz: ## Run each fuzz target for FUZZTIME=10s with FUZZWORKERS=1, or some of them with RUN=regex
	@RUN='$(value RUN)' deploy/fuzz

chaos: ## Run random operations under random faults on the running cluster, with flags in ARGS
	@deploy/chaos $(ARGS)

generate: ## Regenerate the code, resource definitions, reference and deploy/holdfast.yaml
	@$(DEV) generate

lint: ## Run the static checks
	@$(DEV) lint

vuln: ## Look for known vulnerabilities in the code that is called, in Go's database or the one at VULNDB=url
	@go run $(GOVULNCHECK) $(if $(VULNDB),-db '$(VULNDB)') ./...

dist: ## Build the CLI's archives, the chart and their checksums in dist/, with VERSION=v1.2.3 and PLATFORMS='os/arch ...'
	@deploy/dist
