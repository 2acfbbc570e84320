from django.core.management import call_command


def test_the_api_schema_is_valid_and_has_no_warnings(tmp_path):
    call_command("spectacular", "--validate", "--fail-on-warn", file=tmp_path / "schema.yaml")
    assert "/api/v1/changes/{id}/approve/" in (tmp_path / "schema.yaml").read_text()


def test_the_migrations_match_the_models(db):
    call_command("makemigrations", "--check", "--dry-run")
