"""An age key, and files that the real sops encrypted to it."""

import os
import subprocess


class AgeKey:
    def __init__(self, file):
        self.file = file
        subprocess.run(["age-keygen", "-o", file], check=True, capture_output=True)
        self.recipient = subprocess.check_output(["age-keygen", "-y", file], text=True).strip()
        self.environment = {"PATH": os.environ["PATH"], "SOPS_AGE_KEY_FILE": str(file)}

    def encrypt(self, content, form):
        command = ["sops", "encrypt", "--age", self.recipient, "--filename-override", "file"]
        command += ["--input-type", form, "--output-type", form]
        data = content.encode() if isinstance(content, str) else content
        return subprocess.run(command, input=data, env=self.environment, check=True, capture_output=True).stdout
