"""An endpoint's secrets: the one that signs its requests, and those in its settings."""

from dataclasses import replace

from postdate.contract.signing_secrets import secret_text
from postdate.server.aws.clock import Clock
from postdate.server.aws.randomness import RandomSource
from postdate.server.aws.secrets import Secrets
from postdate.server.credentials import encryption
from postdate.server.credentials.encryption import Encrypt, Encrypted
from postdate.server.credentials.signing import signing_key
from postdate.server.endpoints.record import Endpoint
from postdate.server.endpoints.store import EndpointStore
from postdate.server.names import Qualified
from postdate.server.record import service


@service
class EndpointSecrets:
    endpoints: EndpointStore
    secrets: Secrets
    clock: Clock
    random: RandomSource

    def encrypter(self, name: Qualified) -> Encrypt:
        """It reads the master secret only when it is called."""
        return lambda secret: encryption.encrypt(self.secrets.master(), name, secret)

    def decrypt(self, secret: Encrypted) -> str:
        return encryption.decrypt(self.secrets.master(), secret)

    def read(self, name: Qualified) -> str:
        salt = self.endpoints.find(name).salts.current
        return secret_text(signing_key(self.secrets.master(), salt))

    def rotate(self, name: Qualified, overlap_ms: int) -> str:
        master, salt = self.secrets.master(), self.random.token(15)

        def rotated(endpoint: Endpoint) -> Endpoint:
            return replace(endpoint, salts=endpoint.salts.rotated(salt, overlap_ms, self.clock.now()))

        self.endpoints.update(name, rotated)
        return secret_text(signing_key(master, salt))

    def import_secret(self, name: Qualified, secret: str, overlap_ms: int) -> None:
        encrypted = self.encrypter(name)(secret)

        def imported(endpoint: Endpoint) -> Endpoint:
            return replace(endpoint, salts=endpoint.salts.with_current(encrypted, overlap_ms, self.clock.now()))

        self.endpoints.update(name, imported)
