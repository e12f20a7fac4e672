from typing import TYPE_CHECKING
from urllib.parse import quote

from qgis.core import QgsApplication, QgsNetworkAccessManager, QgsProcessingOutputBoolean, QgsProcessingOutputString
from qgis.PyQt.QtNetwork import QNetworkProxy

from ..core.dependencies import (
    MINIMUM_VERSIONS,
    PACKAGES,
    find_outdated_packages,
    get_installed_versions,
    get_package_directory,
)
from .support import parameters as p
from .support.algorithm import Algorithm, Definitions, ToolboxGroup

if TYPE_CHECKING:
    from .support.run import Run


class CheckInstallation(Algorithm):
    """Lists the Python packages that GeoHawk uses, and installs the missing ones if you ask.

    The forest needs scikit-learn. Only the network in Group elements needs PyTorch, a download of about 200 MB.

    Packages go into your QGIS profile, so you need no administrator's rights and no restart. QGIS's own
    packages are never replaced, and a failed install changes nothing.
    """

    title = "Check installation"
    toolbox_group = ToolboxGroup.START
    required_packages = ()

    def create_definitions(self) -> Definitions:
        return [
            p.create_boolean("INSTALL", "Install what is missing", "Downloads the missing packages with pip."),
            p.create_boolean(
                "TORCH", "Include PyTorch", "A large download, for the network of Group elements. Maps never need it."
            ),
            *p.mark_advanced(
                p.create_string(
                    "TORCH_INDEX",
                    "Index with PyTorch's CPU build",
                    "Linux only: the address given for CPU on PyTorch's install page.",
                )
            ),
            QgsProcessingOutputString("MISSING", "Packages that are still missing"),
            QgsProcessingOutputBoolean("READY", "Whether all but the network can run"),
        ]

    def execute(self, run: "Run") -> None:
        if run.get_boolean("INSTALL"):
            from ..core.installer import PipClient, install_missing_packages

            install_missing_packages(
                get_package_directory(QgsApplication.qgisSettingsDirPath()),
                run.get_boolean("TORCH"),
                PipClient(run.get_string("TORCH_INDEX"), _get_proxy_url()),
                run.progress,
            )
        versions = get_installed_versions()
        outdated_packages = find_outdated_packages(versions)
        for name, purpose in PACKAGES.values():
            if name in outdated_packages:
                run.progress.warn(f"{name} is {versions[name]}, and {MINIMUM_VERSIONS[name]} is needed: update QGIS.")
            elif versions[name]:
                run.progress.log_info(f"{name}: {versions[name]}")
            elif name == "torch":
                run.progress.log_info(
                    f"torch is absent. It is needed only for {purpose}: tick 'Include PyTorch' to add it."
                )
            else:
                run.progress.warn(f"{name} is missing, and is needed for {purpose}: tick 'Install what is missing'.")
        missing_packages = [name for name, version in versions.items() if not version]
        run.outputs.results |= {
            "MISSING": ";".join(missing_packages),
            "READY": set(missing_packages) <= {"torch"} and not outdated_packages,
        }


def _get_proxy_url() -> str:
    """Return the URL of the HTTP proxy in QGIS's options, or an empty string. It may hold a password: never log it."""
    proxy = QgsNetworkAccessManager.instance().fallbackProxy()
    if proxy.type() not in (QNetworkProxy.ProxyType.HttpProxy, QNetworkProxy.ProxyType.HttpCachingProxy):
        return ""
    credentials = f"{quote(proxy.user(), '')}:{quote(proxy.password(), '')}@" if proxy.user() else ""
    return f"http://{credentials}{proxy.hostName()}:{proxy.port()}"
