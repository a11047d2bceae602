site_name: Muninn
site_description: Long-term memory for AI agents
use_directory_urls: false # so that site/index.html opens from the disk, though search needs `mkdocs serve`
hooks: [manual/hooks.py]

theme:
  name: material
  font: false # It would come from a CDN.
  icon: {logo: material/bird}
  features: [content.code.copy, navigation.footer, navigation.sections, navigation.tabs, toc.follow]
  palette:
    - {media: "(prefers-color-scheme: light)", scheme: default, primary: blue grey}
    - {media: "(prefers-color-scheme: dark)", scheme: slate, primary: blue grey}
extra: {generator: false}
extra_css: [manual.css]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true}

validation: {omitted_files: warn, absolute_links: warn, unrecognized_links: warn, anchors: warn}
not_in_nav: source-*.md

nav:
  - Start:
      - Overview: index.md
      - quickstart.md
      - concepts.md
      - limits.md
  - Guides:
      - What you are building: [coding-agents.md, assistant.md, team.md, support-desk.md]
      - Connecting your tools: [mcp.md, frameworks.md, webhooks.md, walrus.md]
      - Your data: [import.md, mem0.md, console.md]
  - Topics:
      - Finding memories: [context.md, ranking.md, facts.md, embedders.md]
      - Keeping memories apart: [projects.md, people.md]
      - Safety and privacy: [trust.md, masking.md, erasure.md]
  - Reference:
      - Python: python.md
      - Command line: cli.md
      - configuration.md
      - HTTP: http.md
      - grpc.md
  - Operations:
      - Running: [serving.md, deployment.md, upkeep.md, format.md]
      - Growing: [postgresql.md, citus.md, large-spaces.md]
      - Recovering: [backups.md, runbook.md, faults.md]
  - Results and design:
      - results.md
      - speed.md
      - benchmarks.md
      - architecture.md
