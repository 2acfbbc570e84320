"""Moves tokens out of django-rest-knox's table. Both keep the SHA-512 of the text."""

from datetime import UTC

from django.db import migrations
from django.utils import timezone

OLD_TABLE = "knox_authtoken"


def aware(moment):
    """SQLite gives times without their zone."""
    return moment.replace(tzinfo=UTC) if moment and timezone.is_naive(moment) else moment


def move(apps, schema_editor):
    connection = schema_editor.connection
    if OLD_TABLE not in connection.introspection.table_names():
        return
    tokens = apps.get_model("core", "Token").objects.using(connection.alias)
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT digest, user_id, created, expiry FROM {OLD_TABLE} ORDER BY created")
        for digest, user_id, created, expiry in cursor.fetchall():
            tokens.create(digest=digest, user_id=user_id, created=aware(created), expiry=aware(expiry))
        cursor.execute(f"DROP TABLE {OLD_TABLE}")


class Migration(migrations.Migration):
    dependencies = [("core", "0003_tokens_and_sign_in")]

    operations = [migrations.RunPython(move)]
