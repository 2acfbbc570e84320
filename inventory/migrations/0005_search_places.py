from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("inventory", "0004_worker_group"),
    ]

    operations = [
        migrations.AddField(
            model_name="searchtext",
            name="places",
            field=models.JSONField(default=list),
        ),
    ]
