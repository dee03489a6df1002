"""From the settings to sources."""

from smorn.core.errors import InputError
from smorn.live.inputs import Inputs
from smorn.live.sources.settings import Mqtt, OpcUa, Settings
from smorn.live.sources.source import Source


def connections(settings: Settings, inputs: Inputs) -> list[Source]:
    """Each protocol's library is imported only if it is used."""
    sources: list[Source] = []
    for each in settings.connections:
        if isinstance(each, OpcUa):
            from smorn.live.sources.opcua import OpcUaSource

            sources.append(OpcUaSource(each, inputs))
        elif isinstance(each, Mqtt):
            from smorn.live.sources.mqtt import MqttSource

            sources.append(MqttSource(each, inputs))
    if sources and inputs.step_ms == 1:
        raise InputError("The model learned from rows without times. Say how far apart they were, with --step.")
    if len({source.name for source in sources}) < len(sources):
        raise InputError("Two sources have the same URL. Give each a name.")
    return sources
