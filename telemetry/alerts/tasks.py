from core import background
from telemetry.alerts import sending

background.central_service(sending.serve)
background.every(3600)(sending.trim_log)
