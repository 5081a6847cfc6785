class AsyncCompile:
    def wait(self, scope):
        pass
